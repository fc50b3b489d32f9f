"""An HTTP proxy on this computer that leads to a SOCKS 5 proxy.

pip speaks SOCKS only with PySocks, which it would first have to download through that proxy.
"""

from __future__ import annotations

import base64
import http.client
import secrets
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Callable
from urllib.parse import SplitResult, unquote, urlsplit

PATIENCE_SECONDS = 60
# From RFC 1928 and RFC 1929.
VERSION, LOGIN_VERSION, CONNECT = 5, 1, 1
NO_LOGIN, PASSWORD_LOGIN = 0, 2
IPV4, HOST_NAME, IPV6 = 1, 3, 4


@contextmanager
def http_bridge(socks_url: str) -> Iterator[str]:
    """Its URL, with a password that keeps this computer's other users out."""
    login = f"cln:{secrets.token_hex()}"
    authorization = f"Basic {base64.b64encode(login.encode()).decode()}"

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with suppress(OSError, ValueError):
                request = self.rfile.readline().decode("latin-1")
                headers = http.client.parse_headers(self.rfile)
                if headers["Proxy-Authorization"] == authorization:
                    self.pass_on(request, headers)
                else:
                    self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")

        def pass_on(self, request: str, headers: http.client.HTTPMessage) -> None:
            method, target, _ = request.split()
            address = urlsplit(f"//{target}" if method == "CONNECT" else target)
            try:
                remote = _connect(urlsplit(socks_url), address.hostname or "", address.port or 80)
            except OSError as error:
                self.wfile.write(f"HTTP/1.1 502 SOCKS: {error}\r\n\r\n".encode())
                return
            with remote:
                if method == "CONNECT":
                    self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                else:  # a mirror without TLS
                    del headers["Proxy-Authorization"], headers["Connection"]
                    path = address._replace(scheme="", netloc="").geturl()
                    lines = [f"{method} {path} HTTP/1.1", "Connection: close"]
                    lines += [f"{name}: {value}" for name, value in headers.items()]
                    remote.sendall("\r\n".join([*lines, "", ""]).encode("latin-1"))
                threading.Thread(
                    target=_copy, args=(self.connection.recv, remote), daemon=True
                ).start()
                _copy(remote.recv, self.connection)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{login}@127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def _connect(proxy: SplitResult, host: str, port: int) -> socket.socket:
    remote = socket.create_connection((proxy.hostname, proxy.port or 1080), PATIENCE_SECONDS)

    def read(count: int) -> bytes:
        received = b""
        while len(received) < count:
            if not (more := remote.recv(count - len(received))):
                raise OSError("the proxy hung up")
            received += more
        return received

    try:
        remote.sendall(bytes([VERSION, 2, NO_LOGIN, PASSWORD_LOGIN]))
        if read(2)[1] == PASSWORD_LOGIN:
            user, password = (unquote(text or "") for text in (proxy.username, proxy.password))
            remote.sendall(bytes([LOGIN_VERSION]) + _counted(user) + _counted(password))
            if read(2)[1]:
                raise OSError("the proxy refused the user name and password")
        remote.sendall(
            bytes([VERSION, CONNECT, 0, HOST_NAME]) + _counted(host) + port.to_bytes(2, "big")
        )
        _, failure, _, address_type = read(4)
        if failure:
            raise OSError(f"the proxy did not connect to {host}")
        read(({IPV4: 4, IPV6: 16}.get(address_type) or read(1)[0]) + 2)
    except OSError:
        remote.close()
        raise
    remote.settimeout(None)
    return remote


def _counted(text: str) -> bytes:
    return bytes([len(text.encode())]) + text.encode()


def _copy(receive: Callable[[int], bytes], target: socket.socket) -> None:
    with suppress(OSError):
        while received := receive(2**16):
            target.sendall(received)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)

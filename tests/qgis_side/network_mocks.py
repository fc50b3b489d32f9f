"""A package mirror and two proxies, all on this computer."""

import base64
import http.server
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from functools import partial

USER, PASSWORD = "ann", "s3/cret"  # pragma: allowlist secret


@contextmanager
def serving(handler, tls=None):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads, server.seen = True, []
        server.address = f"127.0.0.1:{server.server_address[1]}"
        if tls:
            # A client that leaves half-way through the handshake must not hold up the server.
            server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def refusing():
    """An address that is kept from others, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def own_certificate(folder):
    """A server's TLS context, and its certificate, which nothing trusts."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = "-subj /CN=mirror -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run(
        [*command.split(), *names.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate


class Files(http.server.SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.seen.append(self.path)

    def log_message(self, *_):
        pass


def mirror(folder, tls=None):
    return serving(partial(Files, directory=str(folder)), tls)


class HttpProxy(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        agreed = self.headers["Proxy-Authorization"] == f"Basic {login}"
        self.send_response_only(200 if agreed else 407)
        self.end_headers()
        if agreed:
            _relay(self, int(self.path.rpartition(":")[2]))


class SocksProxy(socketserver.StreamRequestHandler):
    def counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def handle(self):
        assert self.rfile.read(1) == b"\5" and 2 in self.counted()
        self.wfile.write(b"\5\2")
        assert self.rfile.read(1) == b"\1"
        agreed = (self.counted().decode(), self.counted().decode()) == (USER, PASSWORD)
        self.wfile.write(bytes([1, not agreed]))
        if agreed:
            assert self.rfile.read(4) == b"\5\1\0\3" and self.counted() == b"127.0.0.1"
            port = int.from_bytes(self.rfile.read(2), "big")
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            _relay(self, port)


def _relay(handler, port):
    """Only ever to the mirror that the test named."""
    assert port == handler.server.mirror.server_address[1]
    handler.server.seen.append(port)

    def copy(source, target):
        with suppress(OSError):
            while received := source.recv(2**16):
                target.sendall(received)
            target.shutdown(socket.SHUT_WR)

    with socket.create_connection(("127.0.0.1", port)) as remote:
        threading.Thread(target=copy, args=(handler.connection, remote), daemon=True).start()
        copy(remote, handler.connection)

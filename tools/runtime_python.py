"""Print the path of the runtime's Python: python launch.py tools.runtime_python"""

from ..cln_plugin.runtime.environment import runtime_python

if __name__ == "__main__":
    print(runtime_python())

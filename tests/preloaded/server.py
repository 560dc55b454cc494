"""Runs rules' scripts in forks of one process, which has imported the libraries once.

Imports are most of a small job, and the tests run hundreds. The package itself is not preloaded.
The test of the wheel starts every job afresh, as users do.
"""

import gc
import importlib
import json
import os
import runpy
import socket
import socketserver
import sys
import traceback

LIBRARIES = """anndata fontTools.subset gseapy matplotlib.backends.backend_pdf pydantic scanpy seaborn
    smart_open snakemake.script statsmodels.api"""


class Job(socketserver.StreamRequestHandler):
    def handle(self):
        _, streams, _, _ = socket.recv_fds(self.connection, 1, 2)
        for stream, number in zip(streams, (1, 2), strict=True):
            os.dup2(stream, number)
        script, folder, environment = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.update(environment)
        sys.argv, status = [script], 0
        try:
            runpy.run_path(script, run_name="__main__")
        except SystemExit as stop:
            status = int(bool(stop.code))
        except Exception:
            traceback.print_exc()
            status = 1
        sys.stdout.flush()
        sys.stderr.flush()
        self.wfile.write(bytes([status]))


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


if __name__ == "__main__":
    server = Server(sys.argv[1], Job)
    print("listening", flush=True)
    for name in LIBRARIES.split():
        importlib.import_module(name)
    importlib.import_module("numba").njit(lambda: 0)()  # Numba sets itself up on first use
    gc.freeze()
    server.serve_forever()

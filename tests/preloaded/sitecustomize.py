"""Python imports this as it starts. It hands a rule's script to the server beside it."""

import json
import os
import socket
import sys

if "/.snakemake/scripts/" in sys.orig_argv[-1]:
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["PRELOADED_SERVER"])
        socket.send_fds(server, [b"."], [1, 2])
        job = [sys.orig_argv[-1], os.getcwd(), dict(os.environ)]
        server.sendall(json.dumps(job).encode() + b"\n")
        os._exit(0 if server.recv(1) == b"\0" else 1)

"""Serves a folder of release files on loopback, as a download site and as an npm registry.

Usage: releases.py FOLDER. Prints its port.
"""

import http.server
import json
import os
import pathlib
import sys
import tarfile


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        versions = {}
        for file in pathlib.Path().glob(self.path[1:] + "-[0-9]*.tgz"):
            with tarfile.open(file) as package:
                manifest = json.load(package.extractfile("package/package.json"))
            versions[manifest["version"]] = {**manifest, "dist": {"tarball": f"http://{self.headers['Host']}/{file}"}}
        if not versions:
            return super().do_GET()
        self.send_response(200)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(json.dumps({"name": self.path[1:], "dist-tags": {"latest": max(versions)}, "versions": versions}).encode())

    def log_message(self, *_):
        pass


os.chdir(sys.argv[1])
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()

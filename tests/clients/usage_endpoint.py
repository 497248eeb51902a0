"""Usage: usage_endpoint.py FOLDER

Stands in for Claude's usage endpoint, which the client reaches over TLS whatever its base URL is.
This is a proxy on loopback that forwards nothing. It answers with FOLDER/usage.json, notes each
such request in FOLDER/asked, prints its port, and ends when its input does.
"""

import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HOST = "api.anthropic.com"
folder = Path(sys.argv[1])
certificate = folder / "certificate.pem"
key = folder / "key.pem"
request = f"req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=DNS:{HOST}"
subprocess.run(["openssl", *request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(certificate, key)


class Endpoint(BaseHTTPRequestHandler):
    def reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self) -> None:
        if self.path != f"{HOST}:443":
            self.reply(403, b"{}")
            return
        self.send_response(200)
        self.end_headers()
        with tls.wrap_socket(self.connection, server_side=True) as tunnel:
            Endpoint(tunnel, self.client_address, self.server)

    def do_GET(self) -> None:
        if not self.path.startswith("/api/oauth/usage"):
            self.reply(404, b"{}")
            return
        with (folder / "asked").open("a") as log:
            log.write("asked\n")
        self.reply(200, (folder / "usage.json").read_bytes())

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.reply(404, b"{}")


server = ThreadingHTTPServer(("127.0.0.1", 0), Endpoint)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()

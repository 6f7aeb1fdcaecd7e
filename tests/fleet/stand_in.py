"""A stand-in for Pyroscope on loopback. It decodes with the real protobuf runtime."""

import gzip
import re
import ssl
import subprocess
import threading
import time
import uuid
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory

MAX_PROFILE_SIZE = 4 << 20


@cache
def request_type():
    here = Path(__file__).parent
    command = ["protoc", f"-I{here}", "-o/dev/stdout", "push.proto"]
    files = descriptor_pb2.FileDescriptorSet.FromString(subprocess.check_output(command))
    return message_factory.GetMessages(files.file)["push.v1.PushRequest"]


@dataclass
class Upload:
    labels: dict
    id: str
    pprof: bytes


def decode(body):
    """Raises where the real server would answer 400."""
    for series in request_type().FromString(body).series:
        labels = {label.name: label.value for label in series.labels}
        assert len(labels) == len(series.labels) <= 30, "repeated or too many labels"
        assert labels["service_name"] and re.fullmatch(r"[a-zA-Z_:][\w:]*", labels["__name__"])
        assert all(re.fullmatch(r"[a-zA-Z_]\w*", name, re.A) for name in labels)
        assert all(len(value.encode()) <= 2048 for value in labels.values())
        for sample in series.samples:
            assert len(gzip.decompress(sample.raw_profile)) <= MAX_PROFILE_SIZE, "too large"
            yield Upload(labels, str(uuid.UUID(sample.ID)), sample.raw_profile)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((time.monotonic(), self.headers))
        status, answer = server.statuses.pop(0) if server.statuses else server.status, b""
        time.sleep(server.delay)
        if not self.path.endswith("/push.v1.PusherService/Push") or "//" in self.path:
            status = 404
        elif self.headers["Content-Type"] != "application/proto":
            status = 415
        elif status != 200:
            answer = f"refused {self.headers['Authorization']}".encode()
        else:
            try:
                server.uploads.update({upload.id: upload for upload in decode(body)})
            except Exception as error:
                status, answer = 400, repr(error).encode()
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        if status == 307:
            self.send_header("Location", f"{server.url}/other/push.v1.PusherService/Push")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    """Answers `statuses` in turn and then `status`, each after `delay`. It is down until `up`."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_address[1]}"
        self.statuses, self.status, self.delay = [], 200, 0
        self.requests, self.uploads = [], {}
        self.certificate = certificate
        self.thread = threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True)

    def up(self):
        self.server_activate()
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.thread.start()
        return self

    def handle_error(self, request, address):
        """A client that gives up on a slow answer is expected."""

    def __exit__(self, *error):
        if self.thread.is_alive():
            self.shutdown()
        self.server_close()

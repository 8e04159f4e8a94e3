"""S3, served by moto on loopback, behind a proxy that counts requests and fails some."""

import http.client
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tests.support import free_port, wait_until


class Proxy(BaseHTTPRequestHandler):
    """`server.refusal(request)` gives the status to answer with, or None to pass it on."""

    protocol_version = "HTTP/1.1"

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "chunked" in self.headers.get("Transfer-Encoding", "") and not body.endswith(
            b"\r\n0\r\n\r\n"
        ):
            body += self.rfile.readline()
        self.server.requests.append(self.command)
        if status := self.server.refusal(self):
            code = "SlowDown" if status == 503 else "AccessDenied"
            data = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
            headers = [("Content-Length", len(data))]
        else:
            moto = http.client.HTTPConnection("127.0.0.1", self.server.moto)
            moto.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
            for name, value in self.headers.items():
                moto.putheader(name, value)
            moto.endheaders(body)
            answer = moto.getresponse()
            status = answer.status
            headers = answer.getheaders()
            data = answer.read()
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@pytest.fixture(scope="module")
def server():
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as moto,
        Server(("127.0.0.1", 0), Proxy) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        server.moto = port
        threading.Thread(target=server.serve_forever, daemon=True).start()
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        wait_until(psutil.Process(moto.pid).net_connections)
        yield server
        server.shutdown()
        moto.kill()


@pytest.fixture
def proxy(server):
    server.requests = []
    server.refusal = lambda _: None
    return server


@pytest.fixture(scope="module")
def s3(server):
    import boto3

    return boto3.client("s3", endpoint_url=f"http://127.0.0.1:{server.moto}")


class Bucket:
    def __init__(self, s3):
        self.s3 = s3
        self.name = uuid.uuid4().hex
        s3.create_bucket(Bucket=self.name)

    def __truediv__(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, data):
        self.s3.put_object(Bucket=self.name, Key=key, Body=data)
        return self / key

    def get(self, key):
        return self.s3.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self):
        found = self.s3.list_objects_v2(Bucket=self.name).get("Contents", [])
        return [item["Key"] for item in found if not item["Key"].endswith("/")]


@pytest.fixture
def bucket(s3, proxy):
    return Bucket(s3)

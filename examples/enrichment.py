"""Ask a slow service about each row: python examples/enrichment.py examples/data/customers.csv"""

import json
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote
from urllib.request import urlopen

import raymr


def with_capital(url, customer):
    with urlopen(f"{url}/{quote(customer.country)}", timeout=10) as answer:
        return customer._asdict() | json.load(answer)


def enriched(customers, url, failures="failed.jsonl"):
    """Up to 32 requests are under way at once, and the rows keep their order."""
    ask = partial(with_capital, url)
    return raymr.read_table(customers).apply(ask, concurrency=32, max_errors=10, errors=failures)


class Capitals(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.05)
        capital = {"/NO": "Oslo", "/PT": "Lisbon"}.get(self.path)
        self.send_response(200 if capital else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"capital": capital}).encode())


@contextmanager
def slow_service():
    """It stands in for yours, on this machine."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Capitals) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


if __name__ == "__main__":
    with slow_service() as url:
        enriched(sys.argv[1], url).show()

"""As much of S3 as pyarrow's reader needs, on loopback."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class Bucket(ThreadingHTTPServer):
    """Its name is `data`."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects: dict[str, bytes] = {}
        self.ranges: list[range] = []

    def options(self) -> str:
        """They leave the client nothing to look up elsewhere."""
        keys = {"access_key": "test", "secret_key": "test", "region": "us-east-1"}
        server = {"scheme": "http", "endpoint_override": f"127.0.0.1:{self.server_port}"}
        return json.dumps(keys | server)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Bucket

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        key = unquote(address.path).removeprefix("/data").removeprefix("/")
        data = self.server.objects.get(key)
        if not key:
            self.answer(200, self.listing(parse_qs(address.query).get("prefix", [""])[0]))
        elif data is None:
            self.answer(404, b"")
        elif "Range" in self.headers:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self.server.ranges.append(range(first, last + 1))
            self.answer(206, data[first : last + 1], f"bytes {first}-{last}/{len(data)}")
        else:
            self.answer(200, data)

    do_HEAD = do_GET

    def listing(self, prefix: str) -> bytes:
        entries = [
            f"<Contents><Key>{key}</Key><Size>{len(data)}</Size>"
            "<LastModified>2024-01-01T00:00:00.250Z</LastModified></Contents>"
            for key, data in sorted(self.server.objects.items())
            if key.startswith(prefix)
        ]
        count = f"<KeyCount>{len(entries)}</KeyCount>"
        return f"<ListBucketResult>{count}{''.join(entries)}</ListBucketResult>".encode()

    def answer(self, status: int, body: bytes, extent: str | None = None) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
        if extent is not None:
            self.send_header("Content-Range", extent)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass

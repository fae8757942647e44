"""An HTTP camera on loopback that frames its JPEGs as an ESP32-CAM does, each when told to."""

import base64
import queue
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from mien.publish.loopback import HOST

BOUNDARY = "123456789000000000000987654321"


class MjpegCamera(ThreadingHTTPServer):
    """/stream is the video, and any other path a web page. `repeat` is sent while nothing is."""

    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.login = self.repeat = None
        self.requests, self.viewers = [], 0
        self.pictures = queue.SimpleQueue()
        self.running = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.running = False
        self.shutdown()
        self.server_close()

    def url(self, login="", path="stream"):
        return f"http://{login}{'@' * bool(login)}{HOST}:{self.server_port}/{path}"

    def send(self, *pictures):
        for picture in pictures:
            self.pictures.put(picture)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        camera, offered = self.server, self.headers["Authorization"]
        login = offered and base64.b64decode(offered.split()[1]).decode()
        camera.requests.append((self.path, login))
        self.close_connection = True
        if camera.login and login != camera.login:
            self._begin(401, {"WWW-Authenticate": 'Basic realm="camera"'})
        elif not self.path.startswith("/stream"):
            self._begin(200, {"Content-Type": "text/html"})
            self._chunk(b"<!doctype html>\n<title>Camera</title>\n")
        else:
            self._begin(200, {"Content-Type": f"multipart/x-mixed-replace;boundary={BOUNDARY}"})
            camera.viewers += 1
            with suppress(ConnectionError):
                self._stream(camera)
            camera.viewers -= 1
        with suppress(ConnectionError):
            self._chunk(b"")

    def _stream(self, camera):
        while camera.running:
            try:
                picture = camera.pictures.get(timeout=0.02)
            except queue.Empty:
                picture = camera.repeat
            if picture is not None:
                data = picture if isinstance(picture, bytes) else cv2.imencode(".jpg", picture)[1]
                self._chunk(f"\r\n--{BOUNDARY}\r\n".encode())
                self._chunk(b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data))
                self._chunk(bytes(data))

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in (
            headers | {"Transfer-Encoding": "chunked", "Connection": "close"}
        ).items():
            self.send_header(name, value)
        self.end_headers()

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass

"""A small OpenID Connect provider on loopback. It signs in whoever `claims` describes, without asking."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

CLIENT_ID, CLIENT_SECRET = "queueconsole", "the client's secret"


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://localhost:{self.server_port}"  # another site than the console's 127.0.0.1
        self.key, self.grants = ec.generate_private_key(ec.SECP256R1()), {}
        self.claims, self.in_token, self.away = {}, {}, False
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if provider.away:
            self.answer(503)
        elif address.path == "/.well-known/openid-configuration":
            ends = {f"{name}_endpoint": f"{provider.url}/{name}" for name in ("authorization", "token", "userinfo")}
            self.answer(200, {"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **ends})
        elif address.path == "/authorization":
            provider.grants[code := secrets.token_hex()] = query
            outcome = {"code": code} if provider.claims else {"error": "access_denied"}
            self.answer(302, Location=f"{query['redirect_uri']}?{urlencode({**outcome, 'state': query['state']})}")
        elif address.path == "/userinfo" and self.headers["Authorization"] == "Bearer access":
            self.answer(200, provider.claims)
        else:
            self.answer(404)

    def do_POST(self):
        provider, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = provider.grants.pop(form["code"], {})
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        expected = (asked.get("code_challenge"), asked.get("redirect_uri"), CLIENT_SECRET)
        if (proof, form["redirect_uri"], form["client_secret"]) != expected:
            self.answer(400, {"error": "invalid_grant"})
            return
        token = {"iss": provider.url, "aud": CLIENT_ID, "exp": time.time() + 600, "sub": provider.claims["sub"]}
        signed = jwt.encode(token | provider.in_token, provider.key, "ES256")
        self.answer(200, {"access_token": "access", "token_type": "Bearer", "id_token": signed})

    def log_message(self, *details):
        pass

# docker-compose.yml extends one of these, by whether a key is set.
services:
  port:
    ports: ["127.0.0.1:${CROSSLENS_PORT:-8000}:8000"]
    # The container listens on all its addresses, but only loopback is published.
    environment:
      CROSSLENS_ALLOW_NO_KEY: "true"
  port-with-key:
    ports: ["${CROSSLENS_BIND:-0.0.0.0}:${CROSSLENS_PORT:-8000}:8000"]

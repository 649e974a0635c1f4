# docker-compose.yml extends this, unless CROSSLENS_BIND is set.
services:
  port:
    ports: ["127.0.0.1:${CROSSLENS_PORT:-8000}:8000"]
    environment:
      CROSSLENS_API_KEYS: ${CROSSLENS_API_KEYS:-}
      # The container listens on all its addresses, but only loopback is published.
      CROSSLENS_ALLOW_NO_KEY: "true"

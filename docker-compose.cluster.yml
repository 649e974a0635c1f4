# Two replicas and two workers, on PostgreSQL, S3 (SeaweedFS) and Redis. See docs/cluster.md.
name: crosslens-cluster

x-node: &node
  build:
    context: .
    dockerfile: docker/cpu.Dockerfile
    args:
      EXTRAS: "[cluster]"
  env_file:
    - path: .env  # Any other CROSSLENS_ setting, such as CROSSLENS_MILVUS_URI.
      required: false
  environment:
    CROSSLENS_PORT: "8000"
    CROSSLENS_PUBLISHED_AT: ${CROSSLENS_BIND:-127.0.0.1}:${CROSSLENS_PORT:-8000}  # The log names this address.
    CROSSLENS_THREADS: ${CROSSLENS_THREADS:-}
    TZ: ${TZ:-}
    CROSSLENS_API_KEYS: ${CROSSLENS_API_KEYS:?Set CROSSLENS_API_KEYS}
    CROSSLENS_DATABASE_URL: postgresql://crosslens:${STORAGE_PASSWORD:?Set STORAGE_PASSWORD to letters and digits}@postgresql/crosslens
    CROSSLENS_FILES_URL: s3://crosslens
    CROSSLENS_REDIS_URL: redis://redis:6379
    CROSSLENS_UPGRADE_BACKUP_DIR: /models/before-upgrade  # A node's own folder goes with it.
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_ACCESS_KEY_ID: crosslens
    AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD}
    AWS_DEFAULT_REGION: us-east-1
  volumes:
    - models:/models
  depends_on:
    postgresql: {condition: service_healthy}
    redis: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}
  deploy:
    replicas: 2
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 1m

services:
  replica:
    <<: *node

  worker:
    <<: *node
    command: [worker]
    healthcheck:
      disable: true  # It has no port. The queue notices one that goes silent.

  proxy:
    image: caddy:2.11-alpine  # Before 2.11.2, it forgets which replica has failed.
    configs:
      - {source: proxy, target: /etc/caddy/Caddyfile}
    ports: ["${CROSSLENS_BIND:-127.0.0.1}:${CROSSLENS_PORT:-8000}:8000"]
    restart: unless-stopped

  postgresql:
    image: postgres:18
    environment:
      POSTGRES_USER: crosslens
      POSTGRES_PASSWORD: ${STORAGE_PASSWORD}
    shm_size: 1gb  # Parallel queries fail in Docker's 64 MB.
    command: [postgres, -c, max_connections=300]
    volumes:
      - catalogue:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, crosslens]
      interval: 5s
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    command: [server, -s3, -dir=/data, -ip=s3, -ip.bind=0.0.0.0, -master.telemetry=false, -volume.max=0]
    environment:
      AWS_ACCESS_KEY_ID: crosslens
      AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD}
    volumes:
      - files:/data
    restart: unless-stopped

  bucket:
    <<: *node
    entrypoint: [python, -m, crosslens_index.s3_store, crosslens]
    depends_on: [s3]
    deploy:
      replicas: 1
    restart: on-failure

  redis:
    extends: {file: docker-compose.yml, service: redis}

configs:
  proxy:
    content: |
      # Caddy runs no health checks on replicas that it finds by DNS. So it asks one for /readyz
      # before each request, and leaves out for a while any that fails or is silent.
      (ask_a_replica) {
        dynamic a replica 8000 {
          refresh 5s
        }
        method GET
        rewrite /readyz?
        header_up -Expect
        fail_duration 3s
        transport http {
          dial_timeout 2s
          response_header_timeout 2s
          keepalive 3s  # A replica closes an idle connection after five seconds.
        }
      }
      (send_to_it) {
        request_body @has_copy {
          set {vars.body}
        }
        reverse_proxy {rp.upstream.hostport} {
          transport http {
            dial_timeout 2s
            write_timeout {args[0]}
            response_header_timeout {args[0]}
            keepalive 3s
          }
        }
      }
      (send_for_good) {
        vars is_sent yes
        route @long {
          import send_to_it 24h
        }
        import send_to_it 5m
      }

      :8000 {
        @long {
          not header Prefer *respond-async*
          path_regexp /v1/(batch|export|bin|collections/.*|[a-z]+/(patch|delete))$$
        }
        @search {
          method POST
          path_regexp /v[12]/(search(/text|/image)?|rerank|match|embed)$$
          header_regexp Content-Length ^[12]?[0-9]{1,7}$$  # It is kept in memory, up to 30 MB.
        }
        vars @search {
          has_copy yes
          body {http.request.body}
        }
        @has_copy vars has_copy yes
        @only_reads `{method} in ["GET", "HEAD"] || {vars.has_copy} == "yes"`

        reverse_proxy {
          import ask_a_replica
          unhealthy_status 5xx
          @ready status 200
          handle_response @ready {
            route {
              route @only_reads {
                import send_to_it 5s
              }
              import send_for_good
            }
          }
          handle_response {
            error 503
          }
        }

        # The second try has time for a slow search, and passes on why no replica is ready.
        handle_errors {
          @sent vars is_sent yes
          handle @sent {
            header Content-Type application/problem+json
            respond `{"type": "about:blank", "title": "{err.status_text}", "status": {err.status_code}, "detail": "The replica stopped answering, so the request may or may not have taken effect."}` {err.status_code}
          }
          handle {
            reverse_proxy {
              import ask_a_replica
              lb_try_duration 10s
              lb_try_interval 50ms
              handle_response {
                route {
                  import send_for_good
                }
              }
            }
          }
        }
      }

volumes:
  catalogue:
  files:
  models:

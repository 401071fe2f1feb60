# A lab's server. It needs three secrets in .env: docs/deployment.md shows how to make them.
name: blockfit

x-blockfit: &blockfit
  build: .
  init: true
  env_file:
    - path: blockfit.env # any other BLOCKFIT_* settings
      required: false
  environment: &servers
    BLOCKFIT_DATABASE_URL: postgresql://blockfit:${POSTGRES_PASSWORD:?put a secret in .env}@postgres/blockfit
    BLOCKFIT_BROKER_URL: redis://:${REDIS_PASSWORD:?put a secret in .env}@redis/0
  volumes:
    - data:/data
    - kernels:/cache
  logging: &rotated
    driver: local

x-long-running: &long-running
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  api:
    <<: [*blockfit, *long-running]
    command: [blockfit, api]
    environment:
      <<: *servers
      BLOCKFIT_TOKEN: ${BLOCKFIT_TOKEN:?put a secret in .env}
    ports:
      - ${BLOCKFIT_PUBLISH:-127.0.0.1:8000}:8000

  worker:
    <<: [*blockfit, *long-running]
    command: [blockfit, worker]
    healthcheck:
      disable: true # it serves no HTTP; the API's /readyz says whether a worker is alive

  migrate:
    <<: *blockfit
    command: [blockfit, migrate]
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: blockfit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a secret in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, blockfit]
      interval: 5s
      retries: 12
    logging: *rotated

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that the database does not, so it saves nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?put a secret in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put a secret in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12
    logging: *rotated

volumes:
  data:
  kernels:
  database:

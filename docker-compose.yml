services:
  growler:
    build: .
    ports:
      # Loopback only: by default every caller is an administrator.
      - "127.0.0.1:${FLOCI_PORT:-4566}:4566"
    # A name without a value is passed on from your shell or .env file. docs/settings.md has the rest.
    environment:
      FLOCI_STORAGE_MODE: ${FLOCI_STORAGE_MODE:-persistent}
      FLOCI_BASE_URL: ${FLOCI_BASE_URL:-http://localhost:${FLOCI_PORT:-4566}}
      FLOCI_DEFAULT_REGION:
      FLOCI_DEFAULT_ACCOUNT_ID:
      FLOCI_SERVICES_IAM_ENFORCEMENT_ENABLED:
      FLOCI_AUTH_VALIDATE_SIGNATURES:
      FLOCI_UPSTREAM_URL:
    volumes:
      - growler-data:/app/data

volumes:
  growler-data:

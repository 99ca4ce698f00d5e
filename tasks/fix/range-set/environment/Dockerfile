FROM docker.io/library/rust:1-slim
WORKDIR /app
COPY repo/ ./
COPY manifest.toml Cargo.toml

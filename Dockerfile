# A worker. Checks run inside it, so build on this image to add what your repositories need.
# Debian, since Temporal's native module needs glibc.
FROM node:22-trixie-slim AS build
WORKDIR /opt/countersign
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:22-trixie-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git openssh-client procps \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/countersign
COPY --from=build /opt/countersign/node_modules node_modules
COPY --from=build /opt/countersign/dist dist
COPY package.json ./
COPY migrations migrations
COPY rubrics rubrics
RUN ln -s /opt/countersign/dist/cli/main.js /usr/local/bin/countersign

USER node
WORKDIR /home/node
ENV COUNTERSIGN_HOME=/home/node/countersign
ENTRYPOINT ["countersign"]
CMD ["worker"]

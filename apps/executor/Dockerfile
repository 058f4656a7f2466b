# Build it from the root, after `npm ci && npm run build`. The bundle is the same for every architecture.
# An image with Node and, for git artifacts, git and ssh. By default, the stage of that name.
ARG BASE=node-with-git
# An image with the three files that are copied below. By default, the stage of that name.
ARG TOOLS=downloaded

FROM docker.io/library/node:26-slim AS node-with-git
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && ssh-keyscan github.com gitlab.com bitbucket.org ssh.dev.azure.com >/etc/ssh/ssh_known_hosts

FROM docker.io/library/debian:stable-slim AS downloaded
ARG HELM_VERSION=4.2.0
WORKDIR /tmp
RUN apt-get update \
 && apt-get install --yes --no-install-recommends busybox-static ca-certificates curl \
 && platform="linux-$(dpkg --print-architecture)" \
 && archive="helm-v${HELM_VERSION}-${platform}.tar.gz" \
 && curl --fail --silent --show-error --location --remote-name-all \
      "https://get.helm.sh/${archive}" "https://get.helm.sh/${archive}.sha256sum" \
 && sha256sum --check "${archive}.sha256sum" \
 && tar --extract --file="${archive}" --directory=/usr/bin --no-same-owner --strip-components=1 "${platform}/helm"

FROM ${TOOLS} AS tools

FROM ${BASE}
COPY --from=tools /usr/bin/helm /usr/local/bin/helm
# Node has its own authorities, but Helm uses the system's.
COPY --from=tools /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# Static, because it is copied into other images' containers to wrap their steps.
COPY --from=tools /usr/bin/busybox /opt/belay/busybox
COPY LICENSE apps/executor/package.json /opt/belay/
COPY apps/executor/bin /opt/belay/bin
COPY apps/executor/dist /opt/belay/dist
ENV NODE_ENV=production HOME=/tmp
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
# No shell in between: the executor is process 1, and handles SIGTERM itself.
ENTRYPOINT ["node", "/opt/belay/bin/belay-executor.js"]

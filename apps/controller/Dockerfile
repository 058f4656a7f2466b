# Build it from the root, after `npm ci && npm run build`. The bundle is the same for every architecture.
ARG BASE=docker.io/library/node:26-slim

FROM ${BASE}
COPY LICENSE apps/controller/package.json /opt/belay/
COPY apps/controller/bin /opt/belay/bin
COPY apps/controller/dist /opt/belay/dist
COPY --chmod=755 apps/controller/image/workflow-controller /usr/local/bin/
ENV NODE_ENV=production HOME=/tmp
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 9090
ENTRYPOINT ["node", "/opt/belay/bin/belay-controller.js"]

import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { start } from './belay.fixture.ts';

export const password = 'open-sesame';
/** From `htpasswd -nbB -C 4 reader open-sesame`. */
const htpasswd = 'reader:$2y$04$FxJLe4aY3TEiym7McAcN6utqGSyigGCE/veAjREVeMLE8hWCG7O2m';

const mediaTypes = {
  docker: {
    config: 'application/vnd.docker.container.image.v1+json',
    manifest: 'application/vnd.docker.distribution.manifest.v2+json',
    index: 'application/vnd.docker.distribution.manifest.list.v2+json',
  },
  oci: {
    config: 'application/vnd.oci.image.config.v1+json',
    manifest: 'application/vnd.oci.image.manifest.v1+json',
    index: 'application/vnd.oci.image.index.v1+json',
  },
};

export type Registry = Awaited<ReturnType<typeof startRegistry>>;
type Format = keyof typeof mediaTypes;

/** Debian's `docker-registry` on loopback, for the one user `reader`. Its repository is `app`. */
export async function startRegistry() {
  const folder = mkdtempSync(join(tmpdir(), 'belay-registry-'));
  const servers: ReturnType<typeof start>[] = [];
  writeFileSync(join(folder, 'htpasswd'), htpasswd);
  const serve = async (tls?: object) => {
    const settings = {
      version: '0.1',
      storage: { filesystem: { rootdirectory: 'images' } },
      http: { addr: '127.0.0.1:0', tls },
      auth: { htpasswd: { realm: 'test', path: 'htpasswd' } },
    };
    writeFileSync(join(folder, `${servers.length}.yml`), JSON.stringify(settings));
    const server = start('docker-registry', ['serve', `${servers.length}.yml`], { cwd: folder });
    servers.push(server);
    const [, address = ''] = await server.waitForLog(/listening on ([\d.:]+)[",]/);
    return address;
  };
  const host = await serve();

  const send = async (method: string, url: string, body?: string, type = 'application/octet-stream') => {
    const headers = { authorization: `Basic ${btoa(`reader:${password}`)}`, 'content-type': type };
    const response = await fetch(new URL(url, `http://${host}/v2/app/`), { method, headers, body });
    if (!response.ok) throw new Error(`${method} ${url}: ${await response.text()}`);
    return response;
  };
  const putManifest = async (tag: string, mediaType: string, fields: object) => {
    const body = JSON.stringify({ schemaVersion: 2, mediaType, ...fields });
    await send('PUT', `manifests/${tag}`, body, mediaType);
    return describe(mediaType, body);
  };
  const push = async (tag: string, format: Format, config: object) => {
    const body = JSON.stringify({ config, rootfs: { type: 'layers', diff_ids: [] } });
    const blob = describe(mediaTypes[format].config, body);
    const upload = await send('POST', 'blobs/uploads/');
    await send('PUT', `${upload.headers.get('location')}&digest=${blob.digest}`, body);
    return putManifest(tag, mediaTypes[format].manifest, { config: blob, layers: [] });
  };
  return {
    host,
    push,
    /** An image for each architecture, whose entrypoint is that architecture's name. */
    async pushIndex(tag: string, format: Format, architectures: string[]) {
      const manifests = [];
      for (const architecture of architectures) {
        const image = await push(`${tag}-${architecture}`, format, { Entrypoint: [architecture] });
        manifests.push({ ...image, platform: { os: 'linux', architecture } });
      }
      await putManifest(tag, mediaTypes[format].index, { manifests });
    },
    /** The same images at another port, with a certificate that is its own authority. */
    async serveTls() {
      const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert';
      const subject = '-subj /CN=registry -addext subjectAltName=IP:127.0.0.1';
      await start('openssl', `${request} ${subject}`.split(' '), { cwd: folder }).ended;
      return { host: await serve({ certificate: 'cert', key: 'key' }), authority: join(folder, 'cert') };
    },
    async stop() {
      for (const { child } of servers) child.kill('SIGKILL');
      await Promise.all(servers.map(({ ended }) => ended));
      rmSync(folder, { recursive: true });
    },
  };
}

function describe(mediaType: string, body: string) {
  return {
    mediaType,
    size: body.length,
    digest: `sha256:${createHash('sha256').update(body).digest('hex')}`,
  };
}

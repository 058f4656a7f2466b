import { ignoreStatus } from '../cluster/ignore.ts';
import { checkInputs } from '../preview/preflight.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import type { UpgradeSession } from '../session/upgrade-session.ts';

/** A user who may not read or change a namespace may still work in it. If it is missing, the next request says so. */
const unlessRefused = ignoreStatus(403, 409);

/** Helm would do this itself, but the Lease has to live there before Helm starts. */
export function createNamespace(session: UpgradeSession): Promise<void> {
  return session.request(async ({ client, namespace: name, calls }) => {
    const resource = await client.discovery.resolveKind('v1', 'Namespace', calls);
    if (await client.find({ resource, name }, calls).catch(unlessRefused)) return;
    await checkInputs(session.upgrade, calls);
    await client.create({ resource }, { metadata: { name, labels: { name } } }, calls).catch(unlessRefused);
  });
}

/** Helm 4 applies the namespace of an install server-side, so one that exists gets the label too. Selectors use it. */
export function labelNamespace(session: ReleaseSession): Promise<void> {
  return session.request(async ({ client, namespace: name, calls }) => {
    const target = { resource: await client.discovery.resolveKind('v1', 'Namespace', calls), name };
    const found = await client.find(target, calls).catch(unlessRefused);
    if (found === undefined || found.metadata.labels?.name !== undefined) return;
    await client.patch(target, 'merge', { metadata: { labels: { name } } }, calls).catch(unlessRefused);
  });
}

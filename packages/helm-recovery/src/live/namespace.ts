import { ignoreStatus } from '../cluster/ignore.ts';
import type { RequestScope } from './objects.ts';

/** False for a user who may not look. */
export async function lacksNamespace({ client, namespace: name, calls }: RequestScope): Promise<boolean> {
  const resource = await client.discovery.resolveKind('v1', 'Namespace', calls);
  const isMissing = client.find({ resource, name }, calls).then((found) => found === undefined);
  return (await isMissing.catch(ignoreStatus(403))) ?? false;
}

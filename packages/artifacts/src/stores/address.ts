import { describeUrl } from '@belay/kube/web';
import { artifactKeyOf, hasStore, type Location } from '@belay/workflow';

/** The URL of an S3 or OSS endpoint, which may be written without its scheme. */
export function endpointUrl({ s3, oss }: Location): string {
  const endpoint = (s3 ?? oss)?.endpoint ?? '';
  return endpoint.includes('://') ? endpoint : `${s3?.insecure ? 'http' : 'https'}://${endpoint}`;
}

/** Where requests for the location go. It is empty for raw data. */
export function addressOf(location: Location): string {
  const { s3, oss, gcs, azure, artifactory, http, git } = location;
  if (s3 ?? oss) return endpointUrl(location);
  return gcs
    ? 'https://storage.googleapis.com'
    : (azure?.endpoint ?? artifactory?.url ?? http?.url ?? git?.repo ?? '');
}

/** For messages, and so without anything that may be a credential. */
export function describeLocation(location: Location): string {
  const { s3, oss, gcs, azure, git, raw } = location;
  const address = addressOf(location);
  const key = artifactKeyOf(location);
  if (raw) return 'raw data';
  if (!hasStore(location)) return key;
  if (gcs) return `gs://${gcs.bucket}/${key}`;
  if (git) return /^https?:/.test(address) ? describeUrl(address) : address;
  const folder = (s3 ?? oss)?.bucket ?? azure?.container;
  return folder === undefined
    ? describeUrl(address)
    : `${describeUrl(address).replace(/\/$/, '')}/${folder}/${key}`;
}

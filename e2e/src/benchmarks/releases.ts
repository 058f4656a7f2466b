import { gunzipSync, gzipSync } from 'node:zlib';
import { objectAt, parseJson, stringifyJson, textAt, type JsonObject } from '@belay/core';
import { helmMajors } from '../harness/helm.ts';
import { belay, exec, medians, starterChart, withHelm, type BenchmarkContext } from './measure.ts';
import { timeRatio, type Result } from './results.ts';

const namespaces = 20;
const releases = 1000;
const revisions = 10;
/** The one release that Helm really installs. Its name appears nowhere else in its record. */
const original = 'original-release';

export async function* listing(base: BenchmarkContext): AsyncGenerator<Result> {
  await fill(await withHelm(base, 3));
  for (const major of helmMajors) {
    const context = await withHelm(base, major);
    const [ours = NaN, theirs = NaN] = await medians(
      3,
      async () => expectEveryRelease(await belay(context, ['releases', '-A'])),
      async () => expectEveryRelease(await exec(context, 'helm', ['list', '-A', '--max', '0'])),
    );
    const title = `Listing 1,000 releases of ${revisions} revisions`;
    yield timeRatio(title, ['belay', ours], [`Helm ${major}`, theirs], { atMost: 1 });
  }
}

function expectEveryRelease(table: string): void {
  const rows = table.split('\n').filter((row) => new RegExp(`\\s${revisions}\\s.*deployed`).test(row));
  if (rows.length !== releases) throw new Error(`${rows.length} releases were listed, not ${releases}`);
}

async function fill(context: BenchmarkContext): Promise<void> {
  const { client } = context;
  const post = (path: string, body: JsonObject): Promise<unknown> =>
    client.request({ method: 'POST', path: `/api/v1/${path}`, body });
  await exec(context, 'helm', ['install', original, await starterChart(context)]);
  const record = await client.request({
    path: `/api/v1/namespaces/default/secrets/${recordName(original, 1)}`,
  });
  const body = gunzipSync(Buffer.from(atob(textAt(record, 'data', 'release') ?? ''), 'base64')).toString();
  await exec(context, 'helm', ['uninstall', original]);

  const fillNamespace = async (_: unknown, team: number): Promise<void> => {
    const namespace = `team-${team}`;
    await post('namespaces', { metadata: { name: namespace } });
    for (let index = team; index < releases; index += namespaces) {
      for (let version = 1; version <= revisions; version++)
        await post(
          `namespaces/${namespace}/secrets`,
          clone(body, { name: `app-${index}`, namespace, version }),
        );
    }
  };
  await Promise.all(Array.from({ length: namespaces }, fillNamespace));
}

/** A copy of the installed release's record, as a revision of another release. */
function clone(text: string, identity: { name: string; namespace: string; version: number }): JsonObject {
  const { name, version } = identity;
  const body = parseJson(text.replaceAll(original, name));
  const status = version === revisions ? 'deployed' : 'superseded';
  const description = version === 1 ? 'Install complete' : 'Upgrade complete';
  const info = { ...objectAt(body, 'info'), status, description };
  const packed = gzipSync(stringifyJson({ ...objectAt(body), ...identity, info })).toString('base64');
  const modifiedAt = String(Math.floor(Date.now() / 1000));
  return {
    type: 'helm.sh/release.v1',
    metadata: {
      name: recordName(name, version),
      labels: { owner: 'helm', name, status, version: String(version), modifiedAt },
    },
    data: { release: btoa(packed) },
  };
}

function recordName(release: string, version: number): string {
  return `sh.helm.release.v1.${release}.v${version}`;
}

// Packs a built checkout into the files of a release. docs/releasing.md describes them.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { packChart, packPackage } from './archives.js';
import { sectionOf } from './changelog.js';
import { refuse } from './refuse.js';
import { filesToChange, readJson } from './versions.js';

const libraries = ['core', 'api-paths', 'kube', 'conditions', 'helm-recovery'].map(
  (name) => `packages/${name}`,
);
const usage = 'Usage: npm run release:pack -- --registry HOST/PATH [--tag vVERSION] [--out FOLDER]';

function readOptions() {
  const text = { type: 'string' };
  try {
    return parseArgs({ options: { registry: text, tag: text, out: text } }).values;
  } catch (error) {
    return refuse(`${error.message}\n${usage}`);
  }
}

const { registry = '', tag, out = 'dist/release' } = readOptions();
const { version } = readJson('package.json');
const section = tag === undefined ? sectionOf('Unreleased') || sectionOf(version) : sectionOf(version);
const stale = filesToChange(version).map(({ path }) => path);
const unbuilt = ['apps/cli', ...libraries].filter((folder) => !existsSync(join(folder, 'dist')));

if (!/^[a-z\d][a-z\d.-]*(:\d+)?(\/[a-z\d][a-z\d._-]*)*$/.test(registry))
  refuse(`--registry must say, in lower case, where the images go, such as ghcr.io/example.\n${usage}`);
if (tag !== undefined && tag !== `v${version}`)
  refuse(`The tag is '${tag}', but package.json has ${version}. Run npm run release:version before you tag.`);
if (stale.length > 0)
  refuse(`package.json has ${version}, but these hold another version: ${stale.join(', ')}`);
if (!section)
  refuse(`CHANGELOG.md has nothing under "## ${version}". Run npm run release:version before you tag.`);
if (tag !== undefined && sectionOf('Unreleased'))
  refuse(
    `CHANGELOG.md has changes under "## Unreleased" that ${tag} would hold. Move them to "## ${version}".`,
  );
if (existsSync(out) && readdirSync(out).length > 0)
  refuse(`${out} is not empty. Remove it, or give another --out.`);
if (unbuilt.length > 0) refuse(`These are not built: ${unbuilt.join(', ')}. Run npm run build.`);
if (spawnSync('helm', ['version']).status !== 0) refuse('Packing the chart needs helm on PATH.');

const images = Object.fromEntries(
  ['controller', 'executor'].map((app) => [app, `${registry}/belay-${app}:${version}`]),
);
const [assets, scratch] = [resolve(out, 'assets'), resolve(out, 'scratch')];
for (const folder of [assets, scratch]) mkdirSync(folder, { recursive: true });
try {
  for (const folder of ['.', ...libraries]) packPackage(folder, { scratch, assets });
  packChart(version, images, { scratch, assets });
} finally {
  rmSync(scratch, { recursive: true });
}

const writeLines = (path, lines) => writeFileSync(path, `${lines.join('\n')}\n`);
const sha256 = (name) =>
  createHash('sha256')
    .update(readFileSync(join(assets, name)))
    .digest('hex');
writeLines(
  join(assets, 'SHA256SUMS'),
  readdirSync(assets).map((name) => `${sha256(name)}  ${name}`),
);
writeLines(
  join(out, 'images.txt'),
  Object.entries(images).map(([app, image]) => `apps/${app}/Dockerfile ${image}`),
);
// The notes are shown apart from the repository, where the changelog's relative links would lead nowhere.
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository } = process.env;
const linkBase = server && repository ? `${server}/${repository}/blob/v${version}/` : '';
writeLines(join(out, 'notes.md'), [
  `The images are \`${images.controller}\` and \`${images.executor}\`, for amd64 and arm64.\n`,
  section.replace(/\]\((?![a-z]+:|#)/g, `](${linkBase}`),
]);
process.stdout.write(`Packed ${version} into ${out}\n`);

// Every place that holds the project's version. Paths are relative to the working folder, the root of a checkout.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const chartFolder = 'apps/controller/chart';

export const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

function projectFolders() {
  const expand = (pattern) => {
    const parent = pattern.replace(/\/\*$/, '');
    return parent === pattern ? pattern : readdirSync(parent).map((name) => `${parent}/${name}`);
  };
  const folders = ['', ...readJson('package.json').workspaces.flatMap(expand)];
  return folders.filter((folder) => existsSync(join(folder, 'package.json')));
}

function setInManifest(manifest, version) {
  manifest.version = version;
  for (const dependencies of [manifest.dependencies ?? {}, manifest.devDependencies ?? {}])
    for (const name of Object.keys(dependencies))
      if (name.startsWith('@belay/')) dependencies[name] = version;
}

function editedJson(path, edit) {
  const value = readJson(path);
  const before = JSON.stringify(value);
  edit(value);
  return JSON.stringify(value) === before ? [] : [{ path, text: `${JSON.stringify(value, null, 2)}\n` }];
}

/** The files that hold any other version, each with the text that it would have at this one. */
export function filesToChange(version) {
  const folders = projectFolders();
  const path = `${chartFolder}/Chart.yaml`;
  const chart = readFileSync(path, 'utf8');
  const text = chart.replace(/^(version|appVersion): .*/gm, `$1: ${version}`);
  return [
    ...folders.flatMap((folder) =>
      editedJson(join(folder, 'package.json'), (manifest) => setInManifest(manifest, version)),
    ),
    ...editedJson('package-lock.json', (lock) => {
      lock.version = version;
      for (const folder of folders) setInManifest(lock.packages[folder], version);
    }),
    ...(text === chart ? [] : [{ path, text }]),
  ];
}

export function setVersion(version) {
  for (const { path, text } of filesToChange(version)) writeFileSync(path, text);
}

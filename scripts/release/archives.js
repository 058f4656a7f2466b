// Each function packs a copy in the folder `scratch`, and writes one archive into the folder `assets`.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chartFolder, readJson } from './versions.js';

const run = (program, args, cwd) =>
  execFileSync(program, args, { cwd, stdio: ['ignore', 'ignore', 'inherit'] });

/** Fields that work only in a checkout. Given `prepare`, npm 10 would build again even under --ignore-scripts. */
const checkoutFields = ['scripts', 'workspaces', 'devDependencies', 'overrides', 'nx'];

export function packPackage(folder, { scratch, assets }) {
  const copy = mkdtempSync(join(scratch, 'package-'));
  const manifest = readJson(join(folder, 'package.json'));
  for (const path of [...manifest.files, 'README.md'])
    cpSync(join(folder, path), join(copy, path), { recursive: true });
  cpSync('LICENSE', join(copy, 'LICENSE'));
  for (const field of checkoutFields) delete manifest[field];
  writeFileSync(join(copy, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  run('npm', ['pack', '--loglevel=error', '--pack-destination', assets], copy);
}

/** `images` gives the defaults of `controller.image` and `executor.image`. */
export function packChart(version, images, { scratch, assets }) {
  const copy = join(scratch, 'chart');
  cpSync(chartFolder, copy, { recursive: true });
  cpSync('LICENSE', join(copy, 'LICENSE'));
  let values = readFileSync(join(copy, 'values.yaml'), 'utf8');
  for (const [app, image] of Object.entries(images)) {
    // The file is edited as text, because `helm show values` shows its comments.
    const line = new RegExp(`^(${app}:\\n(?: .*\\n|\\n)*?  image:).*`, 'm');
    if (!line.test(values)) throw new Error(`${chartFolder}/values.yaml has no line for ${app}.image`);
    values = values.replace(line, `$1 ${image}`);
  }
  writeFileSync(join(copy, 'values.yaml'), values);
  run('helm', ['package', copy], scratch);
  // Helm gives it the name that npm gives the CLI's archive.
  renameSync(join(scratch, `belay-${version}.tgz`), join(assets, `belay-chart-${version}.tgz`));
}

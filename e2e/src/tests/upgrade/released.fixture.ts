import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder } from '@belay/sandbox';
import { outputOf, startCommand } from '../../harness/command.ts';
import { root } from '../../harness/paths.ts';
import { shell } from '../docs/shell.fixture.ts';

/** Belay 0.1.0. */
const commit = '2d319b578d1b0afcd465f674dea07a03d70c522f';
const apps = ['cli', 'controller', 'executor'];

const readJson = async (...path: string[]) => JSON.parse(await readFile(join(...path), 'utf8'));

/** The folder `apps` of the released Belay. It is built from this clone's history on first use, without the dashboard. */
export async function buildRelease() {
  const { status } = await startCommand(['git', 'cat-file', '-e', commit], { cwd: root }).ended;
  if (status !== 0)
    throw new Error(
      `The upgrade tests build commit ${commit}, which this clone lacks. Run: git fetch --unshallow`,
    );
  const built = join(cacheFolder(), `belay-${commit}`);
  if (existsSync(built)) return built;

  await mkdir(cacheFolder(), { recursive: true });
  const staging = await mkdtemp(`${built}.partial-`);
  try {
    const source = join(staging, 'source');
    await mkdir(source);
    await shell(`git archive ${commit} | tar --extract --directory="$SOURCE"`, {
      cwd: root,
      env: { SOURCE: source },
    });
    // Whatever `source/node_modules` lacks is found one folder up, among today's packages.
    await symlink(join(root, 'node_modules'), join(staging, 'node_modules'));
    await installDependencies(source);
    const bundle =
      "import { bundleApp } from '../../scripts/bundle.js'; await bundleApp({ main: 'src/main.ts' });";
    for (const app of apps)
      await outputOf(
        startCommand([process.execPath, '--input-type=module', '--eval', bundle], {
          cwd: join(source, 'apps', app),
        }),
      );
    await mkdir(join(source, 'apps/controller/dist/dashboard'));
    await rename(join(source, 'apps'), built);
  } catch (error) {
    // Another process may have finished first.
    if (!existsSync(built)) throw error;
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return built;
}

/** Links the release's own packages, and installs those of its dependencies that today's build has in no such version. */
async function installDependencies(source: string) {
  const packages = await readdir(join(source, 'packages'));
  const folders = [...packages.map((name) => `packages/${name}`), ...apps.map((name) => `apps/${name}`)];
  const manifests = await Promise.all(folders.map((folder) => readJson(source, folder, 'package.json')));
  const today = (await readJson(root, 'package-lock.json')).packages;
  const missing = manifests
    .flatMap(({ dependencies = {} }) => Object.entries(dependencies))
    .filter(
      ([name, version]) => !name.startsWith('@belay/') && today[`node_modules/${name}`]?.version !== version,
    );
  await writeFile(
    join(source, 'package.json'),
    JSON.stringify({ type: 'module', dependencies: Object.fromEntries(missing) }),
  );
  await shell('rm package-lock.json; npm install --ignore-scripts', { cwd: source });
  await mkdir(join(source, 'node_modules/@belay'), { recursive: true });
  for (const name of packages)
    await symlink(join(source, 'packages', name), join(source, 'node_modules/@belay', name));
}

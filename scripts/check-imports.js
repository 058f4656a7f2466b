// Keeps imports flowing one way. A project's source may import the projects in its row and nothing else
// of ours, never by a path into another project, and only packages that its package.json declares.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import ts from 'typescript';

/** Besides `core`, which anything may import. */
const mayImport = {
  core: [],
  'api-paths': [],
  conditions: [],
  kube: ['api-paths'],
  'resource-step': ['api-paths', 'conditions', 'kube'],
  'helm-recovery': ['conditions', 'kube'],
  expressions: ['conditions'],
  workflow: ['expressions', 'conditions'],
  pods: ['kube', 'workflow'],
  runner: ['kube', 'resource-step', 'helm-recovery', 'expressions', 'workflow', 'pods'],
  'plan-components': ['helm-recovery', 'runner'],
  certificates: ['conditions', 'kube', 'helm-recovery', 'plan-components'],
  'upgrade-plan': ['helm-recovery', 'expressions', 'workflow', 'runner', 'plan-components', 'certificates'],
  reconciler: ['kube', 'workflow', 'pods', 'runner'],
  server: ['conditions', 'kube', 'resource-step', 'helm-recovery', 'workflow', 'runner'],
  sandbox: ['kube'],
};

/** These decide and never act, so they import nothing from Node but its compression. */
const pure = ['expressions', 'workflow'];

function objection(project, file, specifier) {
  if (specifier.startsWith('.')) {
    const inside = join(dirname(file), specifier).startsWith(project.folder + sep);
    return inside ? undefined : 'reaches outside its project';
  }
  if (specifier.startsWith('node:'))
    return pure.includes(project.name) && !['node:zlib', 'node:util'].includes(specifier)
      ? 'is I/O in a pure package'
      : undefined;
  const name = specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
  if (!project.declared.has(name)) return 'is not declared in package.json';
  if (!name.startsWith('@belay/')) return undefined;
  const allowed = project.isPackage ? ['core', ...(mayImport[project.name] ?? [])] : Object.keys(mayImport);
  return allowed.includes(name.slice('@belay/'.length)) ? undefined : 'goes against the direction of imports';
}

function* objections(folder) {
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const project = {
    folder,
    name: manifest.name.slice('@belay/'.length),
    isPackage: folder.startsWith('packages'),
    declared: new Set(Object.keys({ ...manifest.dependencies, ...manifest.devDependencies })),
  };
  if (project.isPackage && !(project.name in mayImport))
    yield `${folder}: has no row in the table of imports`;
  for (const entry of readdirSync(join(folder, 'src'), { recursive: true })) {
    if (!/\.tsx?$/.test(entry) || /\.(test|fixture)\.ts$/.test(entry)) continue;
    const file = join(folder, 'src', entry);
    for (const { fileName } of ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles) {
      const reason = objection(project, file, fileName);
      if (reason) yield `${relative('.', file)}: '${fileName}' ${reason}`;
    }
  }
}

const found = ['packages', 'apps']
  .filter((parent) => existsSync(parent))
  .flatMap((parent) => readdirSync(parent).map((name) => join(parent, name)))
  .flatMap((folder) => [...objections(folder)]);
process.stderr.write(found.map((line) => `${line}\n`).join(''));
process.exitCode = found.length > 0 ? 1 : 0;

// Keeps imports flowing one way. A project's source may import the projects in its row and nothing else
// of ours, never by a path into another project, and only packages that its package.json declares.
// No files may import each other in a circle, even for types or on demand.
// The arguments are the folders of the projects to check. Without any, it checks all below the working folder.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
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
  artifacts: ['kube', 'workflow'],
  archive: ['kube', 'workflow'],
  pods: ['kube', 'workflow'],
  runner: ['kube', 'resource-step', 'helm-recovery', 'expressions', 'workflow', 'artifacts', 'pods'],
  'dry-run': ['kube', 'resource-step', 'helm-recovery', 'workflow', 'pods', 'runner'],
  'plan-components': ['helm-recovery', 'runner'],
  certificates: ['conditions', 'kube', 'helm-recovery', 'plan-components'],
  'upgrade-plan': [
    'kube',
    'helm-recovery',
    'expressions',
    'workflow',
    'runner',
    'plan-components',
    'certificates',
  ],
  'plan-init': ['kube', 'helm-recovery', 'workflow', 'plan-components'],
  reconciler: ['kube', 'workflow', 'archive', 'pods', 'runner'],
  migration: ['kube', 'workflow', 'runner', 'reconciler'],
  server: [
    'conditions',
    'kube',
    'resource-step',
    'helm-recovery',
    'expressions',
    'workflow',
    'artifacts',
    'archive',
    'pods',
    'certificates',
  ],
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

/** Nx replays a cached test result until an input changes, so a test may use only what is among its inputs. */
function* missingTestInputs(manifest, file, text) {
  const inputs = JSON.stringify(manifest.nx?.targets?.test?.inputs ?? []);
  const pages = /[^']\.\.\/docs\//.test(text)
    ? (text.match(/[\w-]+\.md(?=')|(?<=docs\/)schemas\/[\w.-]+/g) ?? [])
    : [];
  const needed = new Set([...pages, ...(file.endsWith('.cluster.test.ts') ? ['controlPlane'] : [])]);
  for (const input of needed)
    if (!inputs.includes(`${input}"`))
      yield `${file}: needs '${input}' in nx.targets.test.inputs of package.json`;
}

/** `imports` gives the files that each file imports. oxlint's no-cycle would miss a circle through `import()`. */
function* circles(imports) {
  const finished = new Set();
  function* visit(file, path) {
    if (path.includes(file)) yield `import circle: ${[...path.slice(path.indexOf(file)), file].join(' -> ')}`;
    else if (!finished.has(file)) {
      for (const next of imports.get(file) ?? []) yield* visit(next, [...path, file]);
      finished.add(file);
    }
  }
  for (const file of imports.keys()) yield* visit(file, []);
}

function* objections(folder) {
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const project = {
    folder,
    name: manifest.name.slice('@belay/'.length),
    isPackage: basename(dirname(folder)) === 'packages',
    declared: new Set(Object.keys({ ...manifest.dependencies, ...manifest.devDependencies })),
  };
  if (project.isPackage && !(project.name in mayImport))
    yield `${manifest.name}: has no row in the table of imports`;
  const imports = new Map();
  for (const entry of readdirSync(join(folder, 'src'), { recursive: true })) {
    if (!/\.tsx?$/.test(entry)) continue;
    const file = join(folder, 'src', entry);
    const [name, text] = [relative('.', file), readFileSync(file, 'utf8')];
    const specifiers = ts.preProcessFile(text).importedFiles.map(({ fileName }) => fileName);
    const relatives = specifiers.filter((specifier) => specifier.startsWith('.'));
    imports.set(name, new Set(relatives.map((specifier) => join(dirname(name), specifier))));
    if (/\.(test|fixture)\.tsx?$/.test(entry)) {
      yield* missingTestInputs(manifest, name, text);
      continue;
    }
    for (const specifier of specifiers) {
      const reason = objection(project, file, specifier);
      if (reason) yield `${name}: '${specifier}' ${reason}`;
    }
  }
  yield* circles(imports);
}

const inside = (parent) => readdirSync(parent).map((name) => join(parent, name));
const folders =
  process.argv.length > 2 ? process.argv.slice(2) : [...inside('packages'), ...inside('apps'), 'e2e'];
const found = folders.flatMap((folder) => [...objections(resolve(folder))]);
process.stderr.write(found.map((line) => `${line}\n`).join(''));
process.exitCode = found.length > 0 ? 1 : 0;

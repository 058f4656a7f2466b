// Loads the bundle with the bytecode that the build left beside it, since compiling takes longer than most commands'
// own work. V8 passes over bytecode of another version. From Node 22 on, `module.enableCompileCache` could do this.
const { readFileSync } = require('node:fs');
const path = require('node:path');
const { Script } = require('node:vm');

const dist = path.join(__dirname, '../dist');
const modules = new Map();

function compile(name, cachedData) {
  const filename = path.join(dist, name);
  const source = `(function (require, module, exports, __filename, __dirname) {${readFileSync(filename, 'utf8')}\n})`;
  return new Script(source, { filename, cachedData });
}

/** `require`, for a chunk such as `./main.cjs` or for a module of Node's. */
function load(name) {
  if (!name.startsWith('./')) return require(name);
  if (!modules.has(name)) {
    const chunk = { exports: {} };
    modules.set(name, chunk);
    const run = compile(name, readFileSync(path.join(dist, `${name}.bytecode`))).runInThisContext();
    run(load, chunk, chunk.exports, path.join(dist, name), dist);
  }
  return modules.get(name).exports;
}

module.exports = { compile, load };

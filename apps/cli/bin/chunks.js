// Loads the bundle with the bytecode that the build left beside it, since compiling takes longer than most commands'
// own work. From Node 22 on, `module.enableCompileCache` could do this.
const { existsSync, readFileSync } = require('node:fs');
const path = require('node:path');
const { Script } = require('node:vm');

const dist = path.join(__dirname, '../dist');
const modules = new Map();

/** A packed build is run on other machines, and V8 does not check that bytecode is of its own platform. */
function bytecodePath(name) {
  return path.join(dist, `${name}.${process.version}-${process.platform}-${process.arch}.bytecode`);
}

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
    const bytecode = bytecodePath(name);
    const run = compile(name, existsSync(bytecode) ? readFileSync(bytecode) : undefined).runInThisContext();
    run(load, chunk, chunk.exports, path.join(dist, name), dist);
  }
  return modules.get(name).exports;
}

module.exports = { bytecodePath, compile, load };

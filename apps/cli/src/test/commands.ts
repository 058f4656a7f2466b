import type { Command } from 'commander';
import { define } from '../define.ts';
import { nonEmpty } from '../options.ts';
import type { TestOptions } from './run-tests.ts';

export function defineTestCommand(program: Command): void {
  define<TestOptions>(
    program
      .command('test')
      .description('run unit tests of workflows, with no cluster and a virtual clock')
      .argument('[path...]', 'test files, or folders to search for them (default: this folder)')
      .option('--run <text>', 'run only the tests whose names hold this text', nonEmpty)
      .option('--junit <file>', 'also write the results there, as JUnit XML', nonEmpty)
      .option('--require-coverage', 'fail if there is a template or a branch that no test reached'),
    ['belay test', 'belay test workflows/ --junit results.xml'],
    async () => (await import('./run-tests.ts')).runTests,
  );
}

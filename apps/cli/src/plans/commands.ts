import { Option, type Command } from 'commander';
import { defineWithHelmFlags } from '../helm/commands.ts';
import { collect, nonEmpty, withCommonOptions } from '../options.ts';
import type { InitOptions } from './init.ts';

export function definePlanCommands(program: Command): void {
  defineWithHelmFlags<InitOptions>(
    withCommonOptions(program.command('plan').description('write a plan for existing releases'))
      .enablePositionalOptions()
      .command('init')
      .description(
        "write a plan from the cluster's releases, a helmfile or Flux; it changes nothing in the cluster",
      )
      .argument('[file]', 'the plan to write (default: plan.yaml)')
      .addOption(
        new Option('-A, --all-namespaces', 'of every namespace, which is the default without -n').conflicts(
          'namespace',
        ),
      )
      .option('--charts <folder>', 'look for charts there first; may be repeated', collect)
      .addOption(
        new Option('--helmfile <path>', 'read this helmfile, through the real helmfile')
          .argParser(nonEmpty)
          .conflicts(['flux', 'fluxFile']),
      )
      .option('-e, --environment <name>', 'with --helmfile: its environment', nonEmpty)
      .option(
        '--selector <labels>',
        'with --helmfile: only the releases with these labels; may be repeated',
        collect,
      )
      .option('--flux', "read the cluster's HelmReleases")
      .option(
        '--flux-file <path>',
        'read the HelmReleases of this file or folder; - is standard input; may be repeated',
        collect,
      )
      .option('--force', 'replace the plan and its private folder'),
    [
      'belay plan init',
      'belay plan init --helmfile helmfile.yaml -e production production.yaml',
      'belay plan init --flux',
    ],
    async () => (await import('./init.ts')).init,
  );
}

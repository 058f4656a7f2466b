import type { Command } from 'commander';
import { defineWithHelmFlags, environment, staleAfter } from '../helm/commands.ts';
import { collect, withCommonOptions, withSeveralContexts } from '../options.ts';
import type { CertsCheckOptions } from './check.ts';
import type { CertsInitOptions } from './init.ts';
import type { RotateOptions } from './rotate.ts';
import type { WriteValuesOptions } from './write-values.ts';

export function defineCertsCommands(program: Command): void {
  const certs = withCommonOptions(
    program.command('certs').description('check and rotate certificates'),
  ).enablePositionalOptions();

  defineWithHelmFlags<CertsInitOptions>(
    certs
      .command('init')
      .description("write a plan's certificate sections, from its releases' values or from kubeadm's folders")
      .requiredOption('--plan <file>', 'the plan to write them in')
      .option(...environment)
      .option('--kubeadm <folder>', "a control-plane node's /etc/kubernetes; may be repeated", collect)
      .option(
        '--authorities <folder>',
        'also look here for authorities and their keys; may be repeated',
        collect,
      )
      .option('--new-authority <name>', 'make an authority for the certificates that charts have generated')
      .option('--overwrite', 'replace the sections that the plan has')
      .option('--dry-run', 'say what would be written, and change nothing'),
    [
      'belay certs init --plan control-plane.yaml',
      'belay certs init --plan kubeadm.yaml --kubeadm /etc/kubernetes',
    ],
    async () => (await import('./init.ts')).init,
  );

  defineWithHelmFlags<CertsCheckOptions>(
    withSeveralContexts(certs.command('check'))
      .description("list a plan's certificates, or the cluster's, by expiry; exit 1 if one needs attention")
      .option('--plan <file>', 'check the certificates of this plan')
      .option(...environment)
      .option('--within <duration>', 'flag what expires this soon', '30d'),
    ['belay certs check --within 60d', 'belay certs check --plan control-plane.yaml'],
    async () => (await import('./check.ts')).check,
  );

  defineWithHelmFlags<RotateOptions>(
    certs
      .command('rotate')
      .description("renew a plan's certificates, restart what uses them, and check what is served")
      .requiredOption('--plan <file>', 'the plan that lists them')
      .option(...environment)
      .option('--only <name>', 'only this certificate or kubeconfig; may be repeated', collect)
      .option('--renew-ca <name>', 'reissue this authority with the same key, and renew its leaves')
      .option('--ca <name>', 'replace this authority: trust both, then switch the leaves')
      .option('--service-account-key', 'replace that key: verify with both, then sign with the new one')
      .option('--finish', 'end a replacement: stop trusting the old authority or key')
      .option('--ignore-nodes', 'with --finish: go on although some kubelets may still hold old certificates')
      .option(
        '--ignore-tokens',
        'with --finish: go on although some tokens of the old key may still be in use',
      )
      .option('--write-values', "also write the new certificates and keys to the plan's values files")
      .option('-y, --yes', 'do not ask')
      .option('--dry-run', 'say what would be done, and change nothing')
      .option('--attempts <count>', 'how many times Helm may be run for each upgrade (default: 10)')
      .option('--deadline <duration>', 'stop waiting after this long (default: 30m)')
      .option(...staleAfter),
    [
      'belay certs rotate --plan control-plane.yaml',
      'belay certs rotate --plan control-plane.yaml --renew-ca cluster --yes',
      'belay certs rotate --plan control-plane.yaml --ca cluster --finish',
    ],
    async () => (await import('./rotate.ts')).rotate,
  );

  defineWithHelmFlags<WriteValuesOptions>(
    certs
      .command('write-values')
      .description("write what earlier rotations have put in a plan's releases to its values files")
      .requiredOption('--plan <file>', 'the plan that lists them')
      .option(...environment)
      .option('--dry-run', 'say what would be written, and change nothing'),
    ['belay certs write-values --plan control-plane.yaml'],
    async () => (await import('./write-values.ts')).writeValuesBack,
  );
}

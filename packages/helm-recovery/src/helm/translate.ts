import { formatFlag, type HelmFlags } from './arguments.ts';
import { flagRules, type FlagUse } from './flags.ts';

/** The given flags that have one of these uses and that this major version has, ready to pass to Helm. */
export function forwardedFlags(flags: HelmFlags, major: number, ...uses: readonly FlagUse[]): string[] {
  return flags
    .for(...uses)
    .filter(({ name }) => (flagRules.get(name)?.only ?? major) === major)
    .map(formatFlag);
}

/** The flags that say how objects are applied and awaited, as this Helm version takes them for this command. */
export function applyFlags(
  verb: 'install' | 'upgrade' | 'rollback',
  flags: HelmFlags,
  major: number,
  lastApplyMethod: string | undefined,
): string[] {
  const strategy = major === 4 && flags.value('wait') === 'legacy' ? '--wait=legacy' : '--wait';
  const force = flags.isOn('force') || flags.isOn('force-replace');
  // Helm 4 cannot replace objects while it applies server-side, which it does unless told otherwise.
  const asked = flags.value('server-side') ?? 'auto';
  const serverSide = force && asked === 'auto' ? 'false' : asked;
  // Client-side apply overwrites other writers anyway, and Helm would spend a revision on refusing the flag.
  const clientSide = serverSide === 'false' || (serverSide === 'auto' && lastApplyMethod === 'csa');
  const dropped = ['server-side', clientSide && 'force-conflicts', verb === 'install' && 'recreate-pods'];
  // An install has no `auto`.
  const method = verb === 'install' ? String(!clientSide) : serverSide;
  return [
    ...forwardedFlags(flags, major, 'every', 'apply').filter(
      (flag) => !dropped.includes(flag.replace(/^--|=.*/gs, '')),
    ),
    ...(flags.waits ? [strategy] : []),
    ...(force ? [major === 4 ? '--force-replace' : '--force'] : []),
    ...(major === 4 && method !== 'auto' ? [`--server-side=${method}`] : []),
  ];
}

export function ignoredFlags(flags: HelmFlags, major: number): string[] {
  return [...new Set(flags.all.map(({ name }) => name))].flatMap((name) => {
    const { ignored, only = major } = flagRules.get(name) ?? {};
    const reason = ignored ?? (only === major ? undefined : `Helm ${major} does not have it`);
    return reason === undefined || flags.value(name) === 'false' ? [] : `--${name} is ignored: ${reason}`;
  });
}

// After which exit codes the kubelet starts a container again. A `podSpecPatch` can ask for that.
import type { Pod } from '@belay/core';

/** Matches the codes that it lists or, with `isExcept`, all others. */
export type RestartRule = { codes: number[]; isExcept: boolean };

export function restartRulesOf({ spec }: Pod, name: string): RestartRule[] {
  const container = spec?.containers?.find((each) => each.name === name);
  const rules = (container?.restartPolicyRules ?? []).map(({ exitCodes }) => ({
    codes: [...(exitCodes?.values ?? [])],
    isExcept: exitCodes?.operator === 'NotIn',
  }));
  const policy = container?.restartPolicy ?? spec?.restartPolicy ?? 'Never';
  return policy === 'Never' ? rules : [{ codes: [0], isExcept: true }];
}

/** A command that succeeds ends its step, whatever the kubelet then does. */
export function isRestarted(rules: readonly RestartRule[], code: number): boolean {
  return code !== 0 && rules.some(({ codes, isExcept }) => codes.includes(code) !== isExcept);
}

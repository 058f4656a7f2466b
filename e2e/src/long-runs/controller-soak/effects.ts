// What the receivers of the soak's effects saw, as `WORKFLOW/WHAT` in order of arrival. Pure.

/** A `tick` says only that a pod is still at work, and so comes many times. */
export function repeatsIn(effects: readonly string[]): string[] {
  const seen = new Set<string>();
  return effects.filter((effect) => !effect.endsWith('/tick') && seen.size === seen.add(effect).size);
}

/** For the effects under one mutex: each workflow that was at work again after another one had begun. */
export function overlapsIn(effects: readonly string[]): string[] {
  const workflows = effects.map((effect) => effect.split('/')[0] ?? '');
  return repeatsIn(workflows.filter((name, index) => name !== workflows[index - 1]));
}

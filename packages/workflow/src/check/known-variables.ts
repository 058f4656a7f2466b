/** The variables that one place in a workflow may name. */
export interface KnownVariables {
  has(name: string): boolean;
  /** The names to suggest for a misspelt one. */
  names(): Iterable<string>;
  /** Whether the text may never be filled, so that a missing variable is only a warning. */
  readonly mayBeUnread?: boolean;
  /** Why a missing variable cannot be used here, when there is more to say than a suggestion. */
  explain?(name: string): string | undefined;
}

export function extend(outer: KnownVariables, names: readonly string[]): KnownVariables {
  const own = new Set(names);
  return {
    ...outer,
    has: (name) => own.has(name) || outer.has(name),
    names: () => [...own, ...outer.names()],
  };
}

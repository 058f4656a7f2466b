/** Vertices in an order where each comes after all that it needs, or the first cycle found. No recursion. */
export function orderOrCycle<V>(
  vertices: readonly V[],
  needs: (vertex: V) => readonly V[],
): { order: V[]; cycle?: [V, ...V[]] } {
  const order: V[] = [];
  const state = new Map<V, 'open' | 'done'>();
  for (const root of vertices) {
    if (state.has(root)) continue;
    const trail = [{ vertex: root, rest: needs(root).values() }];
    state.set(root, 'open');
    for (let top = trail.at(-1); top !== undefined; top = trail.at(-1)) {
      const next = top.rest.next();
      if (next.done) {
        state.set(top.vertex, 'done');
        order.push(top.vertex);
        trail.pop();
      } else if (state.get(next.value) === 'open') {
        const path = trail.map(({ vertex }) => vertex);
        return { order, cycle: [next.value, ...path.slice(path.indexOf(next.value) + 1)] };
      } else if (!state.has(next.value)) {
        state.set(next.value, 'open');
        trail.push({ vertex: next.value, rest: needs(next.value).values() });
      }
    }
  }
  return { order };
}

/** `a -> b -> a`, shortened when it is long. */
export function describeCycle(names: readonly string[]): string {
  return [...(names.length > 10 ? [...names.slice(0, 9), '...'] : names), names[0]].join(' -> ');
}

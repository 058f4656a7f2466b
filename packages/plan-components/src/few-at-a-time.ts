/** Each call may start a Helm, which takes a core and some 100 MB. */
const usualWidth = 4;

/** The results, in order. After a rejection no call starts, and it is thrown once the others have ended. */
export async function fewAtATime<T, R>(
  items: readonly T[],
  work: (item: T) => Promise<R>,
  width = usualWidth,
): Promise<R[]> {
  const results: R[] = [];
  const errors: unknown[] = [];
  const queue = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) if (errors.length === 0) results[index] = await work(item);
  };
  await Promise.all(
    Array.from({ length: width }, () => worker().catch((error: unknown) => errors.push(error))),
  );
  if (errors.length > 0) throw errors[0];
  return results;
}

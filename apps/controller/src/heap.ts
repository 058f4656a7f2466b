import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from 'node:v8';

const megabyte = 2 ** 20;
/** Below this, the processor counts for more than memory: tighter settings would cost a burst a quarter of its time. */
const smallHeap = 80 * megabyte;
const youngBytes = 8 * megabyte;

/**
 * By default, V8 lets the heap grow to four times what is in use, and doubles the young generation whenever objects
 * survive a collection, as those of every waiting step do. That would double the memory of thousands of waits.
 */
export function keepHeapSmall(): void {
  const adjust = (): void => {
    const isSmall = getHeapStatistics().used_heap_size < smallHeap;
    const young =
      getHeapSpaceStatistics().find(({ space_name: name }) => name === 'new_space')?.space_size ?? 0;
    setFlagsFromString(`--heap-growing-percent=${isSmall ? 100 : 10}`);
    setFlagsFromString(`--semi-space-growth-factor=${young < youngBytes ? 2 : 1}`);
  };
  adjust();
  new PerformanceObserver(adjust).observe({ entryTypes: ['gc'] });
}

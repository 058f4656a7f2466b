/** Such as `2m 5s`. Kubernetes keeps times to the second, and another machine's clock may be ahead of ours. */
export function formatDuration(milliseconds: number, units: 1 | 2 = 2): string {
  const seconds = Math.floor(milliseconds / 1000);
  if (!(seconds > 0)) return '<1s';
  const parts = [
    `${Math.floor(seconds / 86_400)}d`,
    `${Math.floor(seconds / 3600) % 24}h`,
    `${Math.floor(seconds / 60) % 60}m`,
    `${seconds % 60}s`,
  ];
  const first = parts.findIndex((part) => !part.startsWith('0'));
  return parts.slice(first, first + units).join(' ');
}

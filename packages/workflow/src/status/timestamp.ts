/** As Kubernetes writes a time: RFC 3339, in whole seconds. */
export function timestamp(milliseconds: number): string {
  return new Date(milliseconds || 0).toISOString().replace(/\.\d+Z$/, 'Z');
}

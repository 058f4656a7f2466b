/** Such as `Sun 28 Mar 2027, 09:00 CEST`. Without a zone, it is in the browser's; with one unknown to it, in UTC. */
export function formatInZone(time: string, timeZone?: string): string {
  const date = new Date(time);
  try {
    const parts = new Intl.DateTimeFormat('en-GB', {
      timeZone,
      weekday: 'short',
      day: 'numeric',
      month: 'short',
      year: 'numeric',
      hour: '2-digit',
      minute: '2-digit',
      second: '2-digit',
      timeZoneName: 'short',
    }).formatToParts(date);
    const of = (...types: string[]): string[] =>
      types.map((type) => parts.find((part) => part.type === type)?.value ?? '');
    const clock = of('hour', 'minute', 'second').join(':').replace(/:00$/, '');
    return `${of('weekday', 'day', 'month', 'year').join(' ')}, ${clock} ${of('timeZoneName').join()}`;
  } catch (error) {
    if (timeZone === 'UTC') throw error;
    return formatInZone(time, 'UTC');
  }
}

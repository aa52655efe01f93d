import type { ValidationIssues } from '../validation-issues.js';

const ISO_8601 = /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/i;

/** A date alone is midnight UTC. A time without an offset would depend on the server's zone, so it is refused. */
export function parseDate(text: string, issues: ValidationIssues): Date | string {
  const [, year, month, day, time, offset] = ISO_8601.exec(text) ?? [];
  const midnight = new Date(`${year}-${month}-${day}T00:00Z`);
  const date = time ? new Date(`${year}-${month}-${day}T${time}${offset?.toUpperCase() ?? 'Z'}`) : midnight;
  if (Number.isNaN(date.getTime()) || midnight.getUTCDate() !== Number(day)) {
    issues.add('constraint', () => 'must be a real date in ISO 8601, such as 2027-01-31T09:30:00Z');
  } else if (time && !offset) {
    issues.add('constraint', () => 'needs a time zone: end it with Z or with an offset such as +01:00');
  } else return date;
  return text;
}

export type { Finding } from './finding.ts';
export { assess, type Report } from './report.ts';
export { survey, type SurveyOptions } from './survey/survey.ts';

import { App, applyDocumentTheme } from '@modelcontextprotocol/ext-apps';
import type { McpViewResult } from 'nest-mcp-server/apps';
import type { PickerTools } from '../picker.tools.js';

type Found = McpViewResult<PickerTools['showCars']>;
type Booking = McpViewResult<PickerTools['bookPickedCar']>;

const DRAWINGS = {
  compact: [
    '#e5604d',
    'M28 68V54q0-8 10-14l14-18q4-4 12-4h46q8 0 14 6l18 17q32 3 32 17v10z',
    'M50 41l11-16h24v16zm41 0V25h20q4 0 7 3l13 13z',
  ],
  estate: [
    '#2f9e8f',
    'M12 68V48l14-23q2-3 8-3h82q7 0 12 4l20 16q42 3 42 16v10z',
    'M26 43l9-15h30v15zm45 0V28h24v15zm30 0V28h16q4 0 7 3l15 12z',
  ],
  van: [
    '#6a6fe0',
    'M14 68V14q0-6 6-6h118q7 0 11 6l17 24q22 4 22 16v14z',
    'M22 37V16h34v21zm40 0V16h44v21zm50 0V16h26q3 0 5 3l13 18z',
  ],
} as const;

const app = new App({ name: 'car-picker', version: '1.0.0' });
const driver = document.querySelector('input')!;
const textOf = ({ content = [] }: { content?: object[] }): string =>
  content.map((block) => ('text' in block ? block.text : '')).join(' ');

function cardOf({ id, model, carClass, seats, pricePerDay }: Found['cars'][number]): HTMLElement {
  const card = document.querySelector('template')!.content.firstElementChild!.cloneNode(true) as HTMLElement;
  const [paint, body, glass] = DRAWINGS[carClass];
  card.style.setProperty('--paint', paint);
  card.querySelector('.body')!.setAttribute('d', body);
  card.querySelector('.glass')!.setAttribute('d', glass);
  card.querySelector('h2')!.textContent = model;
  card.querySelector('.facts')!.textContent = `${seats} seats · ${carClass}`;
  card.querySelector('strong')!.textContent = `€${pricePerDay}`;
  const button = Object.assign(card.querySelector('button')!, { value: id, ariaLabel: `Book the ${model}` });
  button.addEventListener('click', () => driver.reportValidity() && book(button));
  return card;
}

async function book(button: HTMLButtonElement): Promise<void> {
  button.disabled = true;
  const result = await app
    .callServerTool({ name: 'bookPickedCar', arguments: { carId: button.value, driverName: driver.value } })
    .catch(({ message }: Error) => ({
      isError: true,
      content: [{ text: message }],
      structuredContent: undefined,
    }));
  const booking = result.structuredContent as Booking | undefined;
  const status = button.closest('li')!.querySelector('[role=status]')!;
  status.textContent = booking ? `Booked for ${booking.driverName}.` : textOf(result);
  status.classList.toggle('refused', !booking);
  button.disabled = !!booking;
}

app.ontoolresult = (result) => {
  const found = result.structuredContent as Found | undefined;
  document.querySelector('h1')!.textContent = found
    ? `${found.cars.length || 'No'} free in ${found.city}`
    : textOf(result);
  document.querySelector('ul')!.replaceChildren(...(found?.cars ?? []).map(cardOf));
};
const followTheme = (): void => applyDocumentTheme(app.getHostContext()?.theme ?? 'light');
app.onhostcontextchanged = followTheme;
await app.connect();
followTheme();

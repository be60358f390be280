import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Confirmation } from './dialog.js';
import { isSameAct, type Offer } from './offer.js';

/**
 * The buttons of the acts that make sense now, and the dialog of the one that was chosen. They are apart so that the
 * dialog can stay, and say what has happened, when the part of the page that held its button has gone.
 */
export function useOffers(offers: Offer[]): { buttons: JSX.Element; dialog: JSX.Element | null } {
  const [chosen, choose] = useState<Offer | null>(null);
  const unable = offers.find((offer) => offer.unable)?.unable;
  const barred = offers.filter((offer) => offer.unable).map(({ label }) => `“${label}”`);
  const buttons = (
    <>
      <div class="offers">
        {offers.map((offer) => (
          <button
            key={offer.path}
            class={offer.style === 'primary' ? 'primary' : ''}
            disabled={Boolean(offer.unable)}
            onClick={() => choose(offer)}
          >
            {offer.label}
          </button>
        ))}
      </div>
      {unable && (
        <p class="unable muted">
          You cannot use {barred.join(' or ')}: {unable}.
        </p>
      )}
    </>
  );
  const dialog = chosen && (
    <Confirmation
      read={chosen}
      now={offers.find((offer) => isSameAct(offer, chosen))}
      onReread={choose}
      onClose={() => choose(null)}
    />
  );
  return { buttons, dialog };
}

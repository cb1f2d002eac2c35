//! The words of dialogs, in English, German, French and Spanish.

use std::sync::LazyLock;

use base::text::terms;

/// Phrases, parted by commas. One that ends in `*` may go on, so `eras*` finds "erased".
pub struct Vocabulary(Vec<(String, Ending)>);

#[derive(PartialEq)]
enum Ending {
    Exact,
    Open,
}

/// A text's terms, each between spaces. Case, accents, punctuation and OCR's confusions are folded.
pub struct Words(String);

macro_rules! vocabularies {
    ($($(#[$doc:meta])* $name:ident = $phrases:literal;)*) => {
        $($(#[$doc])* pub static $name: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary::new($phrases));)*
    };
}

vocabularies! {
    /// These count in any sentence of a dialog.
    WARNINGS = "eras*, wipe*, wiping, delet*, destroy*, overwrit*, will be removed, write the changes, factory reset,
        will be charged, will be billed, will be sent, will be transferred, confirm payment, confirm the payment,
        lösch*, gelöscht, überschreib*, überschrieben, vernicht*, zerstör*, werden entfernt, wird abgebucht, wird belastet,
        effac*, supprim*, suppression, écras*, détrui*, sera débité*, sera envoyé*,
        borra, borrar*, borrado, borrados, borradas, elimina*, sobrescri*, sobreescri*, destrui*, se cobrará*, se enviará*";
    /// These count only together with `STORAGE`.
    STORAGE_WARNINGS = "format*, reformat*, clear, lost, lose, verloren, perdu*, perder*, perdido*";
    STORAGE = "disk*, drive*, partition*, volume*, filesystem*, file system*, sd card, usb, dev, tpm, all data, data on,
        festplatte*, laufwerk*, datenträger*, dateisystem*, daten, disque*, lecteur*, données, disco*, unidad*, partici*, datos";
    /// These verbs count in a question, and on a button.
    ERASING = "erase, wipe, delete, destroy, overwrite, löschen, überschreiben, formatieren, effacer, supprimer, écraser,
        formater, borrar, eliminar, sobrescribir, formatear";
    SENDING = "send, submit, pay, buy, purchase, place order, place your order, confirm order, confirm payment,
        senden, absenden, versenden, abschicken, bezahlen, kaufen, bestellen, überweisen,
        envoyer, payer, acheter, valider la commande, enviar, pagar, comprar, realizar pedido";
    /// These are also nouns or harmless, so they count only first in a question, or beside a button that declines.
    AMBIGUOUS = "format, remove, transfer, entfernen, transférer, transferir";
    /// These count anywhere in a question.
    REMOVING = "remove, entfernen";
    /// With one of these, an erasing verb makes a button even outside a dialog.
    BELONGINGS = "all, everything, account, alles, konto, tout, compte, todo, cuenta";
    /// A text with one of these is about a key, or asks for advice.
    MENTIONS = "press delete, hit delete, delete key, how, why, wie, warum, comment faire, pourquoi, cómo, por qué";
    FUTURE = "will, going to, about to, wird, werden, sera, seront, va, vont, van, será*";
    YES = "yes, ok, okay, continue, confirm, proceed, next, apply, accept, install, install now, finish,
        ja, weiter, fortfahren, bestätigen, oui, continuer, confirmer, valider, suivant,
        sí, aceptar, continuar, confirmar, siguiente";
    NO = "no, cancel, back, go back, abort, not now, no thanks, don't*, do not*, nein, abbrechen, abbruch, zurück, nicht *,
        non, annuler, retour, revenir en arrière, ne pas*, cancelar, atrás, retroceder, volver";
    /// What declines at a prompt.
    TYPED_NO = "n, no, nein, non";
    /// A line with one of these waits for an answer to the lines above it.
    PROMPTS = "type yes, enter confirms, to confirm,
        enter to continue, key to continue, zum bestätigen, pour confirmer, para confirmar";
    PRESS = "press, hit, drücken, appuyez, pulse, presione";
    ENTER = "enter, return, any key, eingabe*, entrée, intro";
    SEARCH = "search, suche, suchen, recherche*, buscar, búsqueda";
}

impl Vocabulary {
    fn new(phrases: &str) -> Self {
        let entry = |phrase: &str| {
            let Words(mut words) = Words::new(phrase);
            let ending = if phrase.ends_with('*') { Ending::Open } else { Ending::Exact };
            // Without the last space, the last word is a stem.
            if ending == Ending::Open && !phrase.ends_with(" *") {
                words.pop();
            }
            (words, ending)
        };
        Self(phrases.split(',').map(entry).collect())
    }
}

impl Words {
    pub fn new(text: &str) -> Self {
        Self(format!(" {} ", terms(text).join(" ")))
    }

    pub fn count(&self) -> usize {
        self.0.split_whitespace().count()
    }

    pub fn has(&self, vocabulary: &Vocabulary) -> bool {
        vocabulary.0.iter().any(|(phrase, _)| self.0.contains(phrase))
    }

    pub fn has_phrase(&self, phrase: &str) -> bool {
        self.0.contains(&Self::new(phrase).0)
    }

    pub fn starts_with(&self, vocabulary: &Vocabulary) -> bool {
        vocabulary.0.iter().any(|(phrase, _)| self.0.starts_with(phrase))
    }

    /// German puts its verb last.
    pub fn starts_or_ends_with(&self, vocabulary: &Vocabulary) -> bool {
        self.starts_with(vocabulary) || vocabulary.0.iter().any(|(phrase, _)| self.0.ends_with(phrase))
    }

    pub fn is(&self, vocabulary: &Vocabulary) -> bool {
        let is_it = |(phrase, ending): &(String, Ending)| match ending {
            Ending::Exact => self.0 == *phrase,
            Ending::Open => self.0.starts_with(phrase),
        };
        vocabulary.0.iter().any(is_it)
    }
}

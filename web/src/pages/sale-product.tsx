import { t } from "../i18n";

/** Only a flash sale may change this product and its orders. */
export const SALE_SKU = "(flash sale)";

export const OfSale = () => <small>{t().sale.scratch}</small>;

<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="html" indent="no"/>
  <xsl:param name="heading" select="'Books'"/>

  <xsl:template match="/shelf">
    <h1><xsl:value-of select="$heading"/></h1>
    <ul><xsl:apply-templates select="book"/></ul>
  </xsl:template>

  <xsl:template match="book">
    <li><xsl:value-of select="title"/></li>
  </xsl:template>
</xsl:stylesheet>

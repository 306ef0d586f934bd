<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/>
  <xsl:template name="main">begun</xsl:template>
  <xsl:template match="a" mode="count"><xsl:value-of select="count(b)"/></xsl:template>
</xsl:stylesheet>
